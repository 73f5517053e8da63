command: [opencode]
install: run `npm install -g opencode-ai`
version: [--version]
settings:
  file: .config/opencode/opencode.json
  dropped: [provider, enabled_providers]
launch:
  # With a title, it pays for none.
  - arguments: [run, --auto, --title, loopgauge]
    env:
      XDG_CONFIG_HOME: "{home}/.config"
      OPENCODE_DISABLE_AUTOUPDATE: "1"
      OPENCODE_DISABLE_MODELS_FETCH: "1"
      # This beats a project's own opencode.json.
      OPENCODE_CONFIG_CONTENT: { share: disabled }
  - when: [anthropic]
    arguments: [-m, "anthropic/{model}"]
    env:
      OPENCODE_CONFIG_CONTENT:
        enabled_providers: [anthropic]
        small_model: "anthropic/{model}"
        provider:
          anthropic: &meter
            options: { baseURL: "{apiUrl}", apiKey: "{key}" }
            models: { "{model}": {} }
  - when: [openai]
    unless: [custom]
    arguments: [-m, "openai/{model}"]
    env:
      OPENCODE_CONFIG_CONTENT:
        enabled_providers: [openai]
        small_model: "openai/{model}"
        provider: { openai: *meter }
  # Other servers seldom have more than Chat Completions.
  - when: [openai, custom]
    arguments: [-m, "loopgauge/{model}"]
    env:
      OPENCODE_CONFIG_CONTENT:
        enabled_providers: [loopgauge]
        small_model: "loopgauge/{model}"
        provider: { loopgauge: *meter }
  # It never compacts for a model whose limits it doesn't know.
  - when: [openai, custom]
    env:
      OPENCODE_CONFIG_CONTENT:
        provider:
          loopgauge:
            npm: "@ai-sdk/openai-compatible"
            models: &limits { "{model}": { limit: { context: "{contextWindow}", output: "{outputLimit}" } } }
  - when: [anthropic, custom]
    env: { OPENCODE_CONFIG_CONTENT: { provider: { anthropic: { models: *limits } } } }
  - when: [openai, custom, effort]
    env:
      OPENCODE_CONFIG_CONTENT:
        provider: { loopgauge: { models: { "{model}": { variants: { "{effort}": { reasoningEffort: "{effort}" } } } } } }
  - when: [effort]
    arguments: [--variant, "{effort}"]
