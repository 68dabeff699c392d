"""What a method learns from: real and simulated rows, labelled by ordinary models."""
