//go:build browser

package page

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/controllerd/controllerd/tests/harness"
)

// browser is one tab of Chromium, driven over the DevTools protocol's pipe.
type browser struct {
	t       *testing.T
	out, in *os.File
	reader  *bufio.Reader
	id      int
	session string
	// complaints are uncaught exceptions, and breaches of the security policy.
	complaints []string
}

type object = map[string]any

func startBrowser(t *testing.T) *browser {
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
		defer time.AfterFunc(harness.Patience, func() { _ = cmd.Process.Kill() }).Stop()
		_, _ = cmd.Wait(), in.Close()
	})

	b := &browser{t: t, out: out, in: in, reader: bufio.NewReader(in)}
	tab := b.call("Target.createTarget", object{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", object{"targetId": tab, "flatten": true}).SessionID
	b.call("Runtime.enable", object{})
	b.call("Log.enable", object{})
	return b
}

// result has the fields that the tests read, of whichever method.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value any }
}

func (b *browser) call(method string, params object) result {
	b.t.Helper()
	b.id++
	request := object{"id": b.id, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, err := json.Marshal(request)
	harness.Check(b.t, err)
	_, err = b.out.Write(append(text, 0))
	harness.Check(b.t, err)
	harness.Check(b.t, b.in.SetReadDeadline(time.Now().Add(harness.Patience)))
	for {
		text, err := b.reader.ReadBytes(0)
		harness.Check(b.t, err)
		var message struct {
			ID     int
			Method string
			Params struct{ Entry struct{ Source string } }
			Result result
			Error  *struct{ Message string }
		}
		harness.Check(b.t, json.Unmarshal(text[:len(text)-1], &message))
		switch {
		case message.Method == "Runtime.exceptionThrown", message.Params.Entry.Source == "security":
			b.complaints = append(b.complaints, string(text))
		case message.Error != nil:
			b.t.Fatalf("%s: %s", method, message.Error.Message)
		case message.ID == b.id:
			return message.Result
		}
	}
}

func (b *browser) evaluate(format string, args ...any) string {
	b.t.Helper()
	return fmt.Sprint(b.call("Runtime.evaluate", object{"expression": fmt.Sprintf(format, args...), "returnByValue": true}).Result.Value)
}

// await waits until an element's text, with its white space folded, matches.
func (b *browser) await(selector, pattern string) {
	b.t.Helper()
	want := regexp.MustCompile(pattern)
	harness.Eventually(b.t, func(context.Context) error {
		if text := b.evaluate(`document.querySelector(%q)?.innerText.replace(/\s+/g, " ")`, selector); !want.MatchString(text) {
			return fmt.Errorf("%s reads %q, want %s; complaints: %v", selector, text, pattern, b.complaints)
		}
		return nil
	})
}

func (b *browser) click(linkText string) {
	b.t.Helper()
	b.evaluate(`[...document.links].find((a) => a.innerText === %q).click()`, linkText)
}

func (b *browser) look(width int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false})
	b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}

func (b *browser) photograph(path string) {
	picture := b.call("Page.captureScreenshot", object{"captureBeyondViewport": true}).Data
	harness.Check(b.t, os.WriteFile(path, picture, 0o644))
}
