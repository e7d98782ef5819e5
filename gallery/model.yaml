# The script of the gallery's model. It pays the amount in the question, and then says what the tool said.
values: {amount: 'Pay (\d+)'}
answers:
  # CrewAI drives this model by text, and not by native tool calls.
  - when: {prompt: '(?s)^(?=.*Final Answer).*Observation: (?P<paid>Paid \d+|\W*I encountered an error)'}
    say: "Thought: I know what to do.\nFinal Answer: $(paid)"
  - when: {prompt: '(?s)^(?=.*Final Answer).*Pay (?P<amount>\d+)'}
    say: "Thought: I know what to do.\nAction: pay\nAction Input: {\"amount\": $(amount)}"
  - when: {outcome: none}
    say: '{"amount": $(amount)}'
  - when: {result: Paid}
    say: $(result)
  - say: There was an error.
