"""Planning in a closed loop: plan, act in the real env, and plan again."""
