"""A sales assistant in two versions, fragile and hardened."""
