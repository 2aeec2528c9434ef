# Gussev et al.: their learner and their fixed constellation of objects.
vary: false
alpha: 0.1
gamma: 0.7
trace_decay: 0.8
traces: accumulating
temperature: 30
epsilon: 0.2
cooling: true
initial_value: 0
replay: false
share_values: false
max_actions: 5000
