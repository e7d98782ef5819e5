"""Small parts that every layer uses: durations, matching, substitution, errors."""
