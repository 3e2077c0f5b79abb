//go:build browser

package page

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"github.com/controllerd/controllerd/tests/harness"
)

// firefox is one tab, driven over WebDriver BiDi. Its theme is dark.
type firefox struct {
	*remote
	tab string
}

const firefoxSettings = `
user_pref("layout.css.prefers-color-scheme.content-override", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

func startFirefox(t *testing.T) firefox {
	address, err := harness.FreeAddress()
	harness.Check(t, err)
	_, port, _ := net.SplitHostPort(address)
	profile, origin := t.TempDir(), "http://127.0.0.1:"+port
	harness.Check(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600))
	cmd := exec.Command(cmp.Or(os.Getenv("FIREFOX"), "firefox-esr"), "--headless", "--no-remote", "--profile", profile,
		"--remote-debugging-port", port, "--remote-allow-origins", origin)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	harness.Check(t, cmd.Start())
	var socket *websocket.Conn
	t.Cleanup(func() {
		if socket != nil {
			_ = websocket.Message.Send(socket, `{"id": 0, "method": "browser.close", "params": {}}`)
			defer func() { _ = socket.Close() }() // the browser may have closed it
		}
		reap(cmd)
	})
	harness.Eventually(t, func(context.Context) (err error) {
		socket, err = websocket.Dial("ws://127.0.0.1:"+port+"/session", "", origin)
		return err
	})

	f := firefox{remote: &remote{t: t, name: "Firefox", send: func(message []byte) error {
		return cmp.Or(socket.SetDeadline(time.Now().Add(harness.Patience)), websocket.Message.Send(socket, string(message)))
	}, receive: func() (message []byte, err error) {
		err = websocket.Message.Receive(socket, &message)
		return message, err
	}}}
	f.call("session.new", object{"capabilities": object{}})
	f.call("session.subscribe", object{"events": []string{"log.entryAdded"}})
	f.tab = f.call("browsingContext.create", object{"type": "tab"}).Context
	return f
}

func (f firefox) open(url string) {
	f.call("browsingContext.navigate", object{"context": f.tab, "url": url, "wait": "complete"})
}

func (f firefox) run(script string) result {
	return f.call("script.evaluate", object{"expression": script, "target": object{"context": f.tab}, "awaitPromise": false})
}

func (f firefox) write(text string) {
	var keys []object
	for _, key := range text {
		keys = append(keys, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	f.call("input.performActions", object{"context": f.tab, "actions": []object{{"type": "key", "id": "keys", "actions": keys}}})
}

func (f firefox) enter() { f.write("\uE007") }

func (f firefox) resize(width, height int) {
	f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": width, "height": height}})
}

func (f firefox) picture() []byte {
	return f.call("browsingContext.captureScreenshot", object{"context": f.tab}).Data
}
