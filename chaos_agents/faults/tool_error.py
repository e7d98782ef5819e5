from chaos_agents.base.model import Text
from chaos_agents.faults.editing import ResultFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.view import Part


class ToolError(ResultFault):
    """A tool fails under a success status. The result says so, with MCP's `isError` or the format's like."""

    effect = "fails"

    message: Text = "Error: the tool could not complete the request."
    """What stands in place of the result."""

    def edit_results(self, call: Call, results: list[Part]) -> None:
        for result in results:
            is_data = isinstance(result.value, dict | list)
            result.value = {"error": self.message} if is_data else self.message
            if result.error_flag:
                holder, key = result.error_flag
                holder[key] = result.failed
