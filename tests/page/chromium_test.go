//go:build browser

package page

import (
	"bufio"
	"cmp"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/controllerd/controllerd/tests/harness"
)

// chromium is one tab, driven over the DevTools protocol's pipe. Its theme is light.
type chromium struct{ *remote }

func startChromium(t *testing.T) chromium {
	commands, out, err := os.Pipe()
	harness.Check(t, err)
	in, replies, err := os.Pipe()
	harness.Check(t, err)
	cmd := exec.Command(cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--hide-scrollbars")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root otherwise
	}
	cmd.ExtraFiles = []*os.File{commands, replies}
	harness.Check(t, cmd.Start())
	_, _ = commands.Close(), replies.Close()
	t.Cleanup(func() {
		_ = out.Close() // which tells it to exit
		reap(cmd)
		_ = in.Close()
	})

	reader := bufio.NewReader(in)
	c := chromium{&remote{t: t, name: "Chromium", send: func(message []byte) error {
		_, err := out.Write(append(message, 0))
		return cmp.Or(err, in.SetReadDeadline(time.Now().Add(harness.Patience)))
	}, receive: func() ([]byte, error) {
		message, err := reader.ReadBytes(0)
		return message[:max(0, len(message)-1)], err
	}}}
	target := c.call("Target.createTarget", object{"url": "about:blank"}).TargetID
	c.session = c.call("Target.attachToTarget", object{"targetId": target, "flatten": true}).SessionID
	c.call("Runtime.enable", object{})
	c.call("Log.enable", object{})
	c.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": "light"}}})
	return c
}

func (c chromium) open(url string) { c.call("Page.navigate", object{"url": url}) }

func (c chromium) run(script string) result {
	return c.call("Runtime.evaluate", object{"expression": script, "returnByValue": true})
}

func (c chromium) write(text string) { c.call("Input.insertText", object{"text": text}) }

func (c chromium) enter() {
	for _, kind := range []string{"keyDown", "keyUp"} {
		c.call("Input.dispatchKeyEvent", object{"type": kind, "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13})
	}
}

func (c chromium) resize(width, height int) {
	c.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (c chromium) picture() []byte { return c.call("Page.captureScreenshot", object{}).Data }
