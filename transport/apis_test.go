package transport

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
)

// withItems gives each array of a request one item.
func withItems(v reflect.Value) {
	for _, field := range v.Fields() {
		if field.Kind() == reflect.Slice && field.CanSet() {
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
			if item := field.Index(0); item.Kind() == reflect.Struct {
				withItems(item)
			}
		}
	}
}

func TestClientsRecognizeEveryRefusalOfAFollower(t *testing.T) {
	for _, a := range served() {
		req := a.newRequest()
		req.SetVersion(a.max)
		withItems(reflect.ValueOf(req).Elem())
		if err := client.LeaderError(a.refuse(req, kerr.NotController)); !errors.Is(err, kerr.NotController) {
			t.Errorf("%T: a client does not find NOT_CONTROLLER in the refusal", req)
		}
		if err := client.LeaderError(a.refuse(req, kerr.InvalidRequest)); err != nil {
			t.Errorf("%T: a client takes another refusal for %v", req, err)
		}
	}
}

func TestTextsAreCheckedUnlessAnAPIIsExcused(t *testing.T) {
	for _, a := range served() {
		if (a.audited || a.key == kmsg.BrokerRegistration) && !storesTexts(a.key) {
			t.Errorf("%s changes the state, and its strings are not checked", a.key.Name())
		}
	}
	if !storesTexts(kmsg.MaxKey + 1) {
		t.Error("a new API's strings would not be checked")
	}
}

func TestEveryRequestThatCanBeLargeHasItsEntriesCounted(t *testing.T) {
	small := []kmsg.Key{kmsg.Fetch, kmsg.FetchSnapshot, kmsg.BrokerHeartbeat}
	for _, a := range served() {
		for version := a.min; version <= a.max; version++ {
			if _, known := a.shapes[version](); !known && !slices.Contains(small, a.key) {
				t.Errorf("%s v%d has no shape, and so is limited to %d bytes", a.key.Name(), version, maxUncounted)
			}
		}
	}
}
