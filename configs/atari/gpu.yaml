# For CUDA and about 16 cores. Each worker's games play while the other's wait for the network.
input: pixels+objects
device: cuda
workers: 2
parallel_games: 512
minibatches: 4
steps: 10_000_000
