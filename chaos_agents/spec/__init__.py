"""The files that users write: FaultCampaign, LocalAgents and the shim's wiring."""
