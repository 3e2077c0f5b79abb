package check

import (
	"errors"
	"fmt"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

func guarded(h *history.History, _ *metadataLog) (string, error) {
	a := h.Access
	evidence := fmt.Sprintf("%d requests of a user with no rights were denied", a.RightlyDenied)
	switch {
	case a.WronglyAllowed > 0:
		return evidence, fmt.Errorf("a user with no rights was allowed %d requests", a.WronglyAllowed)
	case a.WronglyDenied > 0:
		return evidence, fmt.Errorf("a user with rights was denied %d requests", a.WronglyDenied)
	case a.RightlyDenied == 0:
		return evidence, errors.New("the user with no rights was never answered")
	}
	return evidence, nil
}
