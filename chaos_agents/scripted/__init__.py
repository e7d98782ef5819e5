"""A model that needs no key: it calls the offered tools and states their results, by rules or a script."""
