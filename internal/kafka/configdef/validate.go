package configdef

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Validate judges the config that a resource would have after a change, given
// the one that it has now (nil for a new resource), as a KRaft controller of
// the schema's release would. The error is an *Error.
//
// A broker's values are not judged, as in Kafka: the broker that forwards the
// request has done so. It knows nothing of extensions, so their keys are.
// Whether the resource exists is for the caller to check.
func (s *Schema) Validate(resource Resource, name string, config, old map[string]string) error {
	if err := validateShape(resource, name, config); err != nil {
		return err
	}
	if faults := s.faults(resource, name, config, old); len(faults) > 0 {
		return faults[0]
	}
	return nil
}

// faults lists all that is wrong with a config, in the order in which Kafka would find it.
func (s *Schema) faults(resource Resource, name string, config, old map[string]string) []*Error {
	var errs []error
	switch resource {
	case Topic:
		errs = s.topicFaults(config, old)
	case Group:
		errs = s.groupFaults(config)
	case ClientMetrics:
		errs = s.clientMetricsFaults(config)
	case Broker:
		errs = s.brokerFaults(name, config)
	default:
		errs = []error{invalidRequest("", fmt.Sprintf("Unknown resource type %d", resource))}
	}
	return Split(errors.Join(errs...))
}

func (s *Schema) brokerFaults(name string, config map[string]string) (errs []error) {
	for _, extension := range s.extensions {
		for _, key := range extension.BrokerKeys {
			if value, set := config[key.Name]; set {
				errs = append(errs, key.validate(value))
			}
		}
		for _, key := range extension.StaticKeys {
			if _, set := config[key]; set && name == "" && !s.extends(key) {
				errs = append(errs, invalidConfig(key, key+" cannot be changed at run time. Set it in each controller's settings."))
			}
		}
		if extension.ValidateBroker != nil {
			errs = append(errs, extension.ValidateBroker(name, config))
		}
	}
	return errs
}

// extends reports whether an extension declares a broker key.
func (s *Schema) extends(name string) bool {
	return slices.ContainsFunc(s.extensions, func(extension Extension) bool {
		return slices.ContainsFunc(extension.BrokerKeys, func(key Key) bool { return key.Name == name })
	})
}

func validateShape(resource Resource, name string, config map[string]string) error {
	const tooLong = "The configuration value cannot be added because it exceeds the maximum value size of %d bytes."
	for key, value := range config {
		if len(key) > MaxValueBytes || len(value) > MaxValueBytes {
			return invalidConfig("", fmt.Sprintf(tooLong, MaxValueBytes))
		}
	}
	return validateName(resource, name)
}

func validateName(resource Resource, name string) error {
	switch {
	case resource == Topic && name == "":
		return invalidRequest("", "Default topic resources are not allowed.")
	case resource == Group && name == "":
		return invalidRequest("", "Default group resources are not allowed.")
	case resource == ClientMetrics && name == "":
		return invalidRequest("", "Subscription name can't be empty")
	case resource == Broker && name != "":
		id, ok := ParseInt(name, 32)
		if !ok || name != Trim(name) {
			return invalidRequest("", "Unable to parse broker name as a base 10 number.")
		}
		if id < 0 {
			return invalidRequest("", "Invalid negative broker ID.")
		}
	}
	return nil
}

// sift checks each key by itself, first all names and then all values. It returns those that pass, to be checked against each other.
func (t table) sift(config map[string]string, unknown func(name string) error) (valid map[string]string, errs []error) {
	valid = make(map[string]string, len(config))
	var badValues []error
	for _, name := range slices.Sorted(maps.Keys(config)) {
		key, known := t.find(name)
		if !known {
			errs = append(errs, unknown(excerpt(name)))
		} else if err := key.validate(config[name]); err != nil {
			badValues = append(badValues, err)
		} else {
			valid[name] = config[name]
		}
	}
	return valid, append(errs, badValues...)
}
