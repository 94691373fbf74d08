"""The networks in OpenVINO, for CPUs. Once they are converted, nothing here loads PyTorch."""
