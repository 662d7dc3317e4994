"""Asking a model. A problem only names it: endpoints and keys come from the environment."""

from __future__ import annotations

import functools
import os
import re
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from unseat.core.async_bridge import AsyncBridge
from unseat.core.tracking.current import note
from unseat.errors import InputError, UnseatError
from unseat.scorers.llm import rate_limits
from unseat.scorers.llm.replies import RateLimited, Reply, reply_from, reply_from_error

if TYPE_CHECKING:
    from pydantic_ai.models import Model, ModelRequestParameters

# Providers that need no URL, and the settings of which each needs one. A closed list: some other
# providers would search the host for credentials merely because a problem named them.
_PROVIDERS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "groq": ("GROQ_API_KEY",),
    "mistral": ("MISTRAL_API_KEY",),
    "ollama": ("OLLAMA_BASE_URL",),
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "openrouter": ("OPENROUTER_API_KEY",),
}
_NAME = re.compile(r"([A-Za-z][A-Za-z0-9_-]*):(?!/)(\S+)")
# pydantic-ai drops a <think> that is never closed, and hands on the reasoning as the answer.
_KEEP_TAGS: Any = {"thinking_tags": ("\0<unused>", "\0</unused>")}
_connecting = threading.Lock()


class _Endpoint(NamedTuple):
    provider: str
    url: str | None
    key: str | None


def check_name(model: Any, where: str = "The model") -> None:
    # The value is not repeated: a URL given by mistake may hold a password.
    if not isinstance(model, str) or not _NAME.fullmatch(model) or "://" in model:
        raise InputError(
            f"{where} must be a name such as openai:gpt-5-mini or local:qwen3, never a URL. "
            "Workers read the URL of 'local' from UNSEAT_MODEL_LOCAL_URL."
        )


def check_available(model: str) -> None:
    """Raise unless this process could ask the model. It sends nothing."""
    _client(model, _endpoint(model))


def note_endpoint(model: str) -> str:
    """A hash of where the model is asked. The Scores that are being made now depend on it."""
    return note("endpoint", model.partition(":")[0].lower())


def endpoint_identity(provider: str) -> str:
    """The server's address without any key; or the name that a fleet gives to servers alike."""
    if alike := os.environ.get(f"{_prefix(provider)}_ID"):
        return alike
    endpoint = _endpoint(f"{provider}:any")
    # Ollama has a URL where others have a key.
    url = urlsplit(endpoint.url or (endpoint.key if provider == "ollama" else "") or "")
    return url.netloc.rpartition("@")[2].lower() + url.path.rstrip("/")


def ask(
    model: str,
    prompt: str,
    *,
    system: str | None = None,
    response_format: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Reply:
    """One request. `settings` are pydantic-ai's; those that are None or "default" are left out.

    A rate limit, an outage or an empty reply raises Retry, so that the fleet does the waiting.
    """
    endpoint = _endpoint(model)
    note_endpoint(model)
    client, bridge = _client(model, endpoint)
    from pydantic_ai import ModelRequest, exceptions
    from pydantic_ai.direct import model_request
    from pydantic_ai.models.openai import OpenAIChatModel

    request = ModelRequest.user_text_prompt(prompt, instructions=system)
    given: Any = {name: value for name, value in settings.items() if value not in (None, "default")}
    schema = None
    if response_format and isinstance(client, OpenAIChatModel):
        given["extra_body"] = {"response_format": response_format}
    elif response_format:
        schema = _native_schema(model, response_format)
    call = model_request(client, [request], model_settings=given, model_request_parameters=schema)
    try:
        try:
            reply = reply_from(bridge.wait(call))
        except exceptions.ContentFilterError:
            return Reply("", 0, 0, "refused")
        except exceptions.ModelAPIError as error:
            return reply_from_error(error)
    except UnseatError as error:
        if isinstance(error, RateLimited):
            rate_limits.note_refusal(model, prompt, system)
        error.args = (_without_secrets(f"The model {model} gave no answer: {error}", endpoint),)
        raise error from None
    rate_limits.note_answer(model)
    return reply


def _native_schema(model: str, response_format: Mapping[str, Any]) -> ModelRequestParameters:
    """OpenAI's `response_format`, for a provider with another protocol."""
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.output import OutputObjectDefinition

    given = response_format.get("json_schema")
    if given is None:
        raise InputError(f"{model} takes a response_format only with a schema. Give one.")
    output = OutputObjectDefinition(given["schema"], given["name"], strict=given.get("strict"))
    return ModelRequestParameters(output_mode="native", output_object=output)


def _prefix(provider: str) -> str:
    return f"UNSEAT_MODEL_{provider.upper().replace('-', '_')}"


def _endpoint(model: str) -> _Endpoint:
    check_name(model)
    provider = model.partition(":")[0].lower()
    prefix = _prefix(provider)
    if url := os.environ.get(f"{prefix}_URL"):
        if not url.startswith(("http://", "https://")):
            raise InputError(f"{prefix}_URL must start with http:// or https://.")
        return _Endpoint(provider, url, os.environ.get(f"{prefix}_KEY"))
    usual = _PROVIDERS.get(provider, ())
    if not any(map(os.environ.get, usual)):
        raise InputError(
            f"No endpoint for the model {model}. Where the workers run, set "
            + (usual[0] if usual else f"{prefix}_URL to a server that speaks the OpenAI protocol")
            + "."
        )
    if provider == "openai" and (url := os.environ.get("OPENAI_BASE_URL")):
        return _Endpoint(provider, url, os.environ.get("OPENAI_API_KEY"))
    return _Endpoint(provider, None, next(filter(None, map(os.environ.get, usual))))


def _client(model: str, endpoint: _Endpoint) -> tuple[Model, AsyncBridge]:
    """A client keeps its connections on one loop, and a forked process needs its own."""
    with _connecting:  # or each of the first threads would make its own, and leak it
        return _new_client(model, endpoint, os.getpid())


@functools.cache
def _new_client(model: str, endpoint: _Endpoint, process: int) -> tuple[Model, AsyncBridge]:
    name = model.partition(":")[2]
    try:
        from pydantic_ai.models import infer_model
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
    except ImportError:
        raise UnseatError("Models need an extra. Install unseat[models].") from None
    if endpoint.url:
        # Never no key: the SDK would then send OPENAI_API_KEY to somebody else's server.
        provider = OpenAICompatibleProvider(
            endpoint.provider, base_url=endpoint.url, api_key=endpoint.key or "none"
        )
        # Ollama ignores max_completion_tokens, and OpenAI's newer models refuse max_tokens.
        limit = {"openai_chat_supports_max_completion_tokens": _is_openai(name, endpoint)}
        client: Model = OpenAIChatModel(name, provider=provider, profile=_KEEP_TAGS | limit)
    else:
        try:
            client = infer_model(f"{endpoint.provider}:{name}")
        except ImportError as error:
            raise UnseatError(f"The model {model} needs another package. {error}") from None
        if isinstance(client, OpenAIChatModel) and client.provider:
            client = type(client)(name, provider=client.provider, profile=_KEEP_TAGS)
    sdk = getattr(client, "client", None)
    if sdk is not None and hasattr(sdk, "max_retries"):
        sdk.max_retries = 0  # its waits would hold a slot, and count against the timeout
    return client, AsyncBridge()


def _is_openai(name: str, endpoint: _Endpoint) -> bool:
    return endpoint.provider == "openai" or re.match(r"gpt-\d|o\d", name) is not None


def _without_secrets(message: str, endpoint: _Endpoint) -> str:
    """Servers quote the key that they refuse, and failures are stored."""
    for secret in (endpoint.key, urlsplit(endpoint.url or "").password):
        if secret:
            message = message.replace(secret, "***")
    return message[:1000]
