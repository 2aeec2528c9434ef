# Li, Sycara and Iyer (2017), section 5.2. Add --algo and --input for each of their eight agents.
algo: ddqn
input: pixels+objects
network: paper
frames: rgb
layer_norm: false
subtract_background: false
rewards: largest
# Their "10 million frames", read as agent steps.
steps: 10_000_000

# The paper leaves the rest unsaid, so these follow Mnih et al. (2015, 2016), with Adam.
discount: 0.99
learning_rate: 1e-4
max_gradient_norm: 10
batch_size: 32
samples_per_step: 8
return_steps: 1
replay_steps: 200_000
warmup_steps: 50_000
target_steps: 10_000
final_epsilon: 0.1
entropy_weight: 0.01
value_weight: 0.5
