package browser

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/gorilla/websocket"

	"agentd/lib/paths"
)

const howToAllow = "in Chrome 144 or later, turn on chrome://inspect/#remote-debugging and allow the connection when asked; " +
	"or start it with --remote-debugging-port and a --user-data-dir other than its default"

// dataFolders are where Chrome and Chromium keep a user's profiles, under the configuration folder.
var dataFolders = []string{"google-chrome", "chromium", "Google/Chrome", "Chromium"}

// socket is the transport to a browser that somebody else started.
type socket struct{ *websocket.Conn }

func (s socket) Send(data []byte) error { return s.WriteMessage(websocket.TextMessage, data) }

func (s socket) Read() ([]byte, error) {
	_, data, err := s.ReadMessage()
	return data, err
}

func attach(ctx context.Context, where string) (transport, error) {
	address, err := debuggingAddress(ctx, where)
	if err == nil {
		var conn *websocket.Conn
		if conn, _, err = new(websocket.Dialer).DialContext(ctx, address, nil); err == nil { //nolint:bodyclose // the library closes it
			return socket{conn}, nil
		}
	}
	return nil, fmt.Errorf("cannot attach to the browser (browser_attach is %s): %w. To allow it: %s", where, err, howToAllow)
}

func debuggingAddress(ctx context.Context, where string) (string, error) {
	folders := []string{paths.Join(".", where)}
	switch {
	case strings.HasPrefix(where, "ws://"), strings.HasPrefix(where, "wss://"):
		return where, nil
	case where == "auto":
		base, _ := os.UserConfigDir() // without one, nothing is found below
		folders = nil
		for _, name := range dataFolders {
			folders = append(folders, filepath.Join(base, name))
		}
	case strings.Contains(where, "://"):
		return askAddress(ctx, where)
	case !strings.Contains(where, "/") && strings.Contains(where, ":"):
		return askAddress(ctx, "http://"+where)
	}
	for _, folder := range folders {
		data, _ := os.ReadFile(filepath.Join(folder, "DevToolsActivePort")) // absent unless debugging is on
		if fields := strings.Fields(string(data)); len(fields) == 2 {
			return "ws://127.0.0.1:" + fields[0] + fields[1], nil
		}
	}
	return "", fmt.Errorf("no browser with debugging turned on is using %s", strings.Join(folders, " or "))
}

func askAddress(ctx context.Context, server string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(server, "/")+"/json/version", nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var version struct{ WebSocketDebuggerURL string }
	if data, err := io.ReadAll(io.LimitReader(response.Body, 1<<20)); err != nil || decode(data, &version) != nil || version.WebSocketDebuggerURL == "" {
		return "", fmt.Errorf("%s answered %s, with no debugging address", server, response.Status)
	}
	return version.WebSocketDebuggerURL, nil
}
