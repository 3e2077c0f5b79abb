package configdef

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	tieredStorageSetting = "remote.log.storage.system.enable"

	unlimited       = -1 // a retention without limit
	sameAsRetention = -2 // a local retention that follows the total one
)

// topicView reads a topic's values over the node's static defaults, once each
// of them is known to be valid.
type topicView struct {
	schema *Schema
	config map[string]string
}

func (v topicView) get(name string) Entry {
	return v.schema.Effective(name, Layers{Topic: Map(v.config)})
}

func (v topicView) number(name string) int64 { return number(v.get(name).Value) }

func (s *Schema) topicFaults(config, old map[string]string) []error {
	if len(config) == 0 && len(old) == 0 {
		return nil // New has checked the defaults
	}
	valid, errs := s.tables[Topic].sift(config, func(name string) error { return invalidConfig(name, "Unknown topic config name: "+name) })
	view := topicView{s, valid}
	errs = append(errs, view.checkCompactionLag(), view.checkTiering(old))
	for _, extension := range s.extensions {
		if extension.ValidateTopic != nil {
			errs = append(errs, extension.ValidateTopic(valid))
		}
	}
	return errs
}

func (v topicView) checkCompactionLag() error {
	const minKey, maxKey = "min.compaction.lag.ms", "max.compaction.lag.ms"
	if low, high := v.number(minKey), v.number(maxKey); low > high {
		return invalidConfig(minKey, fmt.Sprintf("conflict topic config setting %s (%d) > %s (%d)", minKey, low, maxKey, high))
	}
	return nil
}

func (v topicView) checkTiering(old map[string]string) error {
	const key = "remote.storage.enable"
	if !v.get(key).Bool() {
		// Kafka does not trim the old value, so " true" lets it drop remote data unasked.
		if was, _ := ParseBool(old[key]); was && !v.get("remote.log.delete.on.disable").Bool() {
			return invalidConfig(key, "It is invalid to disable remote storage without deleting remote data. "+
				"To keep the data read-only, set `remote.storage.enable=true,remote.log.copy.disable=true`. "+
				"To delete it, set `remote.storage.enable=false,remote.log.delete.on.disable=true`.")
		}
		return nil
	}
	var disabled, compacted error
	if !v.schema.tieredStorage() {
		disabled = invalidConfig(key,
			"Tiered Storage functionality is disabled in the broker. Topic cannot be configured with remote log storage.")
	}
	if slices.Contains(SplitList(v.get("cleanup.policy").Value), "compact") {
		compacted = invalidConfig(key,
			"Remote log storage only supports topics with cleanup.policy=delete or cleanup.policy being an empty list.")
	}
	return errors.Join(
		disabled, compacted,
		v.checkLocalRetention("bytes"), v.checkLocalRetention("ms"),
		v.checkCopyLag("bytes"), v.checkCopyLag("ms"),
		v.checkCopyDisabled("bytes"), v.checkCopyDisabled("ms"),
	)
}

func (s *Schema) tieredStorage() bool {
	enabled, _ := ParseBool(s.setting(tieredStorageSetting))
	return enabled
}

// retention gives the local and the total retention in "bytes" or "ms".
func (v topicView) retention(unit string) (local, total int64) {
	local, total = v.number("local.retention."+unit), v.number("retention."+unit)
	if unit == "ms" {
		total = max(total, unlimited) // a static default may be any negative number
	}
	if local == sameAsRetention {
		local = total
	}
	return local, total
}

func (v topicView) checkLocalRetention(unit string) error {
	key := "local.retention." + unit
	switch local, total := v.retention(unit); {
	case total < 0:
	case local == unlimited:
		return invalidValue(key, "-1", fmt.Sprintf("Value must not be -1 as retention.%s value is set as %d.", unit, total))
	case local > total:
		return invalidValue(key, v.get(key).Value, fmt.Sprintf("Value must not be more than retention.%s property value: %d", unit, total))
	}
	return nil
}

func (v topicView) checkCopyLag(unit string) error {
	key := "remote.copy.lag." + unit
	if local, _ := v.retention(unit); local >= 0 && v.number(key) > local {
		return invalidValue(key, v.get(key).Value,
			fmt.Sprintf("Value must not exceed local.retention.%s (effective value: %d)", unit, local))
	}
	return nil
}

func (v topicView) checkCopyDisabled(unit string) error {
	const key = "remote.log.copy.disable"
	if local, total := v.retention(unit); local != total && v.get(key).Bool() {
		return invalidConfig(key, fmt.Sprintf("When `%s` is set to true, the `local.retention.%s` and `retention.%s` "+
			"must be set to the identical value because there will be no more logs copied to the remote storage.", key, unit, unit))
	}
	return nil
}

// checkTopicDefaults judges the static properties that topics inherit.
func (s *Schema) checkTopicDefaults() []error {
	errs := s.checkStaticType(tieredStorageSetting)
	for _, key := range s.tables[Topic].keys {
		for _, synonym := range key.synonyms {
			errs = append(errs, s.checkTopicDefault(&key, synonym)...)
		}
	}
	if len(errs) > 0 {
		return errs
	}
	view := topicView{schema: s}
	errs = []error{view.checkCompactionLag()}
	if s.tieredStorage() {
		errs = append(errs, view.checkLocalRetention("bytes"), view.checkLocalRetention("ms"))
	}
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	for _, err := range errs {
		if conflict, ok := errors.AsType[*Error](err); ok {
			key, _ := s.Lookup(Topic, conflict.Key)
			conflict.Key = key.synonyms[0].name // the name in the node's settings
		}
	}
	return errs
}

func (s *Schema) checkTopicDefault(key *Key, synonym synonym) []error {
	value, set := s.static[synonym.name]
	if errs := s.checkStaticType(synonym.name); !set || errs != nil {
		return errs
	}
	if reason := key.defaultFault(synonym, value); reason != "" {
		return []error{invalidValue(synonym.name, value, reason)}
	}
	return nil
}

// defaultFault says what is wrong with a broker key's value as the default of a topic key, if it gives one.
func (s *Schema) defaultFault(name, value string) (reason string) {
	for _, key := range s.tables[Topic].keys {
		for _, synonym := range key.synonyms {
			if synonym.name == name {
				return key.defaultFault(synonym, Trim(value))
			}
		}
	}
	return ""
}

func (k *Key) defaultFault(synonym synonym, value string) (reason string) {
	if k.Name == "retention.ms" && strings.HasPrefix(value, "-") {
		return "" // brokers take any negative number as no limit
	}
	return k.fault(synonym.convert(value))
}

func (s *Schema) checkStaticType(name string) []error {
	if value, set := s.static[name]; set {
		key, _ := s.Lookup(Broker, name)
		if err := key.validate(value); err != nil {
			return []error{err}
		}
	}
	return nil
}
