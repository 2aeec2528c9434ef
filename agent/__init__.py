"""The task, action validation and Q(λ). It is handed a scene and a detector."""
