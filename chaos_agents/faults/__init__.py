"""One file for each fault; `catalog` lists them and `interfaces` says what they may use."""
