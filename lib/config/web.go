package config

import "strings"

// The settings of the web tools.
var (
	Search = define("search", "auto", "the service behind web_search: auto, searxng, brave, tavily or off",
		oneOf("auto", "searxng", "brave", "tavily", "off"))
	SearxngURL = define("searxng_url", "", "address of your SearXNG, such as http://localhost:8888", checkURL)
	BraveURL   = define("brave_url", "https://api.search.brave.com", "where Brave's queries and key are sent", checkURL)
	TavilyURL  = define("tavily_url", "https://api.tavily.com", "where Tavily's queries and key are sent", checkURL)
	WebTimeout = define("web_timeout", "30s", "how long one web_fetch or web_search may wait", checkDuration)
)

// SearchKey returns the saved secret of this name, or else the variable.
func (c *Config) SearchKey(name string) string {
	if saved, ok := c.Secret(name); ok {
		return strings.TrimSpace(saved.Value)
	}
	for _, layer := range c.layers {
		if key := strings.TrimSpace(layer.values[name]); key != "" {
			return key
		}
	}
	return ""
}
