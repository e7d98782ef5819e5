"""What the agents say to the model and to each other. The specialist's prompt is in its settings."""

from chaos_agents.demo.calls import Json

ANALYST_PROMPT = (
    "You are a sales analyst. Get the figures from the specialist. Answer briefly with the units sold "
    "and the quarter-on-quarter growth as a signed percentage, both exactly as you were given them."
)

QUERY = {
    "product": {"type": "string", "description": "The product's name, such as Gamma."},
    "region": {"type": "string", "description": "The sales region, such as Asia Pacific."},
    "quarter": {"type": "string", "description": "Year and quarter, written like 2023 Q2."},
}


def _tool(name: str, description: str) -> Json:
    parameters = {"type": "object", "properties": QUERY, "required": list(QUERY)}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


ASK_SPECIALIST = _tool("AskSpecialist", "Ask the sales specialist for a product's sales and growth.")
SPECIALIST_TOOLS = {
    "SalesDatabaseQuery": _tool(
        "SalesDatabaseQuery", "Look up units sold and quarter-on-quarter growth, in percent."
    ),
}


def question_for(query: Json) -> str:
    return "What did {product} sell in {region} in {quarter}?".format_map(query)
