//go:build browser

package page

import (
	"encoding/json"
	"os/exec"
	"testing"
	"time"

	"github.com/controllerd/controllerd/tests/harness"
)

type object = map[string]any

// remote calls a browser's methods. The protocols of the two frame their JSON differently, and are alike within.
type remote struct {
	t       *testing.T
	name    string
	send    func([]byte) error
	receive func() ([]byte, error)
	id      int
	session string
}

// result has the fields that the tests read, of whichever method.
type result struct {
	TargetID, SessionID, Context string
	Data                         []byte
	Result                       struct{ Value any }
}

func (r *remote) String() string { return r.name }

// call also fails the test for an uncaught exception in the page, or a breach of its security policy.
func (r *remote) call(method string, params object) result {
	r.t.Helper()
	r.id++
	request := object{"id": r.id, "method": method, "params": params}
	if r.session != "" {
		request["sessionId"] = r.session
	}
	text, err := json.Marshal(request)
	harness.Check(r.t, err)
	harness.Check(r.t, r.send(text))
	for {
		text, err := r.receive()
		harness.Check(r.t, err)
		var message struct {
			ID     int
			Method string
			Params struct {
				Type  string
				Entry struct{ Source string }
			}
			Result result
			Error  json.RawMessage
		}
		harness.Check(r.t, json.Unmarshal(text, &message))
		switch {
		case message.Method == "Runtime.exceptionThrown", message.Params.Entry.Source == "security", message.Params.Type == "javascript":
			r.t.Errorf("%s complains: %s", r, text)
		case message.Error != nil:
			r.t.Fatalf("%s: %s: %s", r, method, text)
		case message.ID == r.id:
			return message.Result
		}
	}
}

// reap waits for a browser that has been told to exit.
func reap(cmd *exec.Cmd) {
	defer time.AfterFunc(harness.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
}
