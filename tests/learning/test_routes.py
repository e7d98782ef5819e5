from chaos_agents.learning.routes import Routing


def test_variables_get_routes_of_their_protocol_and_a_shells_other_urls_get_none():
    given = {
        "OPENAI_API_KEY": "a",
        "SEARCH_API_URL": "https://search.example",
        "DATABASE_URL": "postgresql+asyncpg://app:secret@db/app",
        "PGHOST": "db",
        "PGPORT": "5432",
        "SECURE_CACHE_URL": "rediss://cache",
        "PIP_INDEX_URL": "https://index.example",
    }
    routing = Routing.guessed(given, {})
    assert routing.routes == {
        "openai": "OPENAI_BASE_URL",
        "search": "SEARCH_API_URL",
        "database": {"env": "DATABASE_URL", "protocol": "postgres"},
        "pg": {"env": "PGHOST", "portEnv": "PGPORT", "protocol": "postgres"},
        "secure-cache": {"env": "SECURE_CACHE_URL", "protocol": "redis"},
    }
    assert (routing.keys, routing.keyless) == ([], set())


def test_another_machine_in_dotenv_is_given_to_the_agent_only_once_it_has_called_there():
    routing = Routing.guessed({"OPENAI_API_KEY": "a"}, {"CRM_URL": "https://crm.example/v2"})
    assert (routing.env(routing.routes), routing.follow(["eu.posthog.com:443"])) == ({}, False)
    assert routing.follow(["crm.example:443", "api.maps.example:443"])
    assert routing.env(routing.routes) == {"CRM_URL": "$(dotenv.CRM_URL)"}
    assert routing.routes["maps"] == {"host": "api.maps.example"}


def test_a_providers_url_is_set_only_where_the_user_has_set_none():
    routing = Routing.guessed({"OPENAI_API_KEY": "a", "ANTHROPIC_BASE_URL": "http://localhost:1"}, {})
    assert routing.set_providers_urls() and not routing.set_providers_urls()
    assert routing.routes == {
        "openai": {"env": "OPENAI_BASE_URL", "default": "https://api.openai.com/v1"},
        "anthropic": "ANTHROPIC_BASE_URL",
    }
    assert routing.keys == ["ANTHROPIC_API_KEY"]
