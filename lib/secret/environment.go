package secret

import (
	"slices"
	"strings"
)

// providerKeys are the variables that no child process inherits.
var providerKeys = []string{
	"AGENT_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY",
	"DEEPSEEK_API_KEY", "OPENROUTER_API_KEY", "DEEPGRAM_API_KEY",
	"GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GROQ_API_KEY", "XAI_API_KEY", "MISTRAL_API_KEY",
	"TOGETHER_API_KEY", "FIREWORKS_API_KEY", "CEREBRAS_API_KEY", "COHERE_API_KEY", "PERPLEXITY_API_KEY", "MOONSHOT_API_KEY",
}

// standIns are what the manuals of local servers tell people to use as a key.
var standIns = []string{
	"lm-studio", "lmstudio", "llama.cpp", "llama-cpp", "llamacpp", "not-needed", "not_needed", "not-required",
	"anything", "whatever", "placeholder", "no-key-required", "sk-no-key-required", "dummy-key", "api-key",
}

var secretSuffixes = []string{"_API_KEY", "_ACCESS_KEY", "_TOKEN", "_SECRET", "_PASSWORD"}

// IsStandIn reports whether a key is a mere word, such as "ollama", which must not be redacted everywhere.
func IsStandIn(key string) bool {
	return len(key) < 8 || slices.Contains(standIns, strings.ToLower(key))
}

// IsSecretVariable reports whether an environment variable's value must be redacted. Commands still
// get those that are not provider keys, since they may need GITHUB_TOKEN and the like.
func IsSecretVariable(name, value string) bool {
	if slices.Contains(providerKeys, name) {
		return !IsStandIn(value)
	}
	named := slices.ContainsFunc(secretSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	return named && len(value) >= 12 && !strings.HasPrefix(value, "/")
}

// ChildEnvironment returns environ without provider keys, under their own names or any other.
func ChildEnvironment(environ, keys []string) []string {
	keys = slices.Clone(keys)
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(providerKeys, name) {
			keys = append(keys, value)
		}
	}
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return slices.Contains(providerKeys, name) ||
			slices.ContainsFunc(keys, func(key string) bool { return !IsStandIn(key) && strings.Contains(value, key) })
	})
}
