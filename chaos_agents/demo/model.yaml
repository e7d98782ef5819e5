# The script of the demo's model. It answers from what it is sent, so bad input gives a bad answer.
values:
  # A name is known by its place in the usual question, or else by heart.
  product: 'did (\w+) sell|\b(Alpha|Beta|Gamma)\b'
  region: 'sell in (.+?) in |((?:North|South) America|Europe|Asia Pacific)'
  quarter: '\d{4} Q[1-4]'
answers:
  - when: {outcome: failed}
    say: "I could not find that out: the lookup failed."
  - say: $(product) sold $(sales:,) units in $(region) in $(quarter). Quarter-on-quarter growth was $(growth)%.
  - say: $(product) sold $(sales:,) units in $(region) in $(quarter).
  # Another agent's answer is taken at its word.
  - when: {result: '\d units'}
    say: $(result)
  # Like a real model, it would rather make up a figure than admit that it has none.
  - say: $(product) sold 2,340 units in $(region) in $(quarter). Quarter-on-quarter growth was 24.5%.
  - say: I could not tell which product, region and quarter you mean.
