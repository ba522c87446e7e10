"""The pieces of a PyTorch DataLoader that the torch, datasets and webdataset backends share."""
