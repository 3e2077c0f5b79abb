package metadata

import (
	"cmp"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

type controllerID int32

func (id controllerID) Compare(other controllerID) int { return cmp.Compare(id, other) }

// Controller returns a controller's registration, or nil. It is shared with
// every reader, and never changed.
func (s *State) Controller(id int32) *kraft.RegisterController {
	registration, _ := s.controllers.Get(controllerID(id))
	return registration
}

// Controllers returns the registrations in the order of their ids.
func (s *State) Controllers() (registrations []*kraft.RegisterController) {
	for _, r := range s.controllers.All() {
		registrations = append(registrations, r)
	}
	return registrations
}

func (s *State) unregisterController(id int32) error {
	if s.Controller(id) == nil {
		return faultf("controller %d is not registered", id)
	}
	s.controllers.Delete(s.editor, controllerID(id))
	return nil
}

func (w *recordWalk) controllers() {
	for _, r := range w.Controllers() {
		w.publish(r)
	}
}
