package configdef

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// groupBound names the node settings that limit a group key. Either may be absent.
type groupBound struct{ key, min, max string }

var groupBounds = []groupBound{
	bounded("consumer", "heartbeat.interval.ms"),
	bounded("consumer", "session.timeout.ms"),
	bounded("consumer", "assignment.interval.ms"),
	bounded("share", "heartbeat.interval.ms"),
	bounded("share", "session.timeout.ms"),
	bounded("share", "record.lock.duration.ms"),
	bounded("share", "delivery.count.limit"),
	bounded("share", "partition.max.record.locks"),
	bounded("share", "assignment.interval.ms"),
	bounded("streams", "heartbeat.interval.ms"),
	bounded("streams", "session.timeout.ms"),
	bounded("streams", "assignment.interval.ms"),
	{key: "streams.num.standby.replicas", max: "group.streams.max.standby.replicas"},
	{key: "streams.num.warmup.replicas", max: "group.streams.max.warmup.replicas"},
	{key: "streams.task.offset.interval.ms", min: "group.streams.min.task.offset.interval.ms"},
}

const assignorsSetting = "group.streams.assignors"

var groupProtocols = []string{"consumer", "share", "streams"}

func bounded(protocol, name string) groupBound {
	return groupBound{protocol + "." + name, "group." + protocol + ".min." + name, "group." + protocol + ".max." + name}
}

func (s *Schema) limits(bound groupBound) (low, high int64) {
	low, high = 0, math.MaxInt32
	if bound.min != "" {
		low = number(s.setting(bound.min))
	}
	if bound.max != "" {
		high = number(s.setting(bound.max))
	}
	return low, high
}

func (s *Schema) groupFaults(config map[string]string) []error {
	valid, errs := s.tables[Group].sift(config, func(name string) error { return invalidConfig(name, "Unknown group config name: "+name) })
	errs = append(errs, checkRackTags(valid))
	for _, bound := range groupBounds {
		errs = append(errs, s.checkGroupBound(valid, bound))
	}
	errs = append(errs, s.checkAssignor(valid))
	for _, protocol := range groupProtocols {
		errs = append(errs, s.checkSession(valid, protocol))
	}
	return append(errs, checkDeadLetterTopic(valid))
}

func (s *Schema) checkGroupBound(config map[string]string, bound groupBound) error {
	value, set := config[bound.key]
	if low, high := s.limits(bound); set && (number(value) < low || number(value) > high) {
		return invalidConfig(bound.key, fmt.Sprintf("%s must be in the range %d to %d inclusive.", bound.key, low, high))
	}
	return nil
}

func (s *Schema) checkSession(config map[string]string, protocol string) error {
	sessionKey, heartbeatKey := protocol+".session.timeout.ms", protocol+".heartbeat.interval.ms"
	if config[sessionKey] == "" && config[heartbeatKey] == "" {
		return nil
	}
	session := cmp.Or(config[sessionKey], s.setting("group."+sessionKey))
	heartbeat := cmp.Or(config[heartbeatKey], s.setting("group."+heartbeatKey))
	if number(session) <= number(heartbeat) {
		return invalidConfig(sessionKey, sessionKey+" must be greater than "+heartbeatKey)
	}
	return nil
}

func (s *Schema) checkAssignor(config map[string]string) error {
	const key = "streams.assignor.name"
	name, set := config[key]
	assignors := s.setting(assignorsSetting)
	// An assignor given by its Java class has a name that only a JVM can ask for.
	if !set || strings.Contains(assignors, ".") || slices.Contains(SplitList(assignors), Trim(name)) {
		return nil
	}
	return invalidConfig(key,
		fmt.Sprintf("%s '%s' is not a registered task assignor. Registered assignors are: [%s]", key, excerpt(name), assignors))
}

func checkRackTags(config map[string]string) error {
	const key = "streams.rack.aware.assignment.tags"
	if tags := SplitList(config[key]); len(count(tags)) != len(tags) {
		return invalidConfig(key, key+" must not contain duplicate tag keys.")
	}
	return nil
}

func checkDeadLetterTopic(config map[string]string) error {
	const key = "errors.deadletterqueue.topic.name"
	if strings.HasPrefix(Trim(config[key]), "__") {
		return invalidConfig(key, key+": DLQ topic name must not start with '__'")
	}
	return nil
}

// boundsGroups reports whether a node's setting bears on the judging of group configs.
func boundsGroups(name string) bool {
	return name == assignorsSetting || slices.ContainsFunc(groupBounds, func(bound groupBound) bool {
		return name != "" && (name == "group."+bound.key || name == bound.min || name == bound.max)
	})
}

// checkGroupSettings judges the static properties that group configs are held to.
func (s *Schema) checkGroupSettings() []error {
	var errs []error
	for _, bound := range groupBounds {
		malformed := slices.Concat(s.checkStaticType("group."+bound.key), s.checkStaticType(bound.min), s.checkStaticType(bound.max))
		errs = append(errs, malformed...)
		if low, high := s.limits(bound); len(malformed) == 0 && (low < 0 || low > high) {
			culprit := bound.max
			if _, set := s.static[bound.min]; set {
				culprit = bound.min
			}
			errs = append(errs,
				invalidValue(culprit, s.setting(culprit), fmt.Sprintf("It leaves %s the range %d to %d", bound.key, low, high)))
		}
	}
	return errs
}

func offsetReset(value string) string {
	duration, byDuration := strings.CutPrefix(value, "by_duration:")
	if value == "earliest" || value == "latest" || byDuration && validDuration(duration) {
		return ""
	}
	return "The value must be either 'earliest', 'latest' or of the format 'by_duration:<PnDTnHnMn.nS>'."
}

var isoDuration = regexp.MustCompile(`^([-+]?)[Pp](?:([-+]?\d+)[Dd])?` +
	`(?:[Tt](?:([-+]?\d+)[Hh])?(?:([-+]?\d+)[Mm])?(?:([-+]?\d+(?:[.,]\d{0,9})?)[Ss])?)?$`)

// validDuration reports whether Java's Duration.parse takes the text, and
// finds it not negative.
func validDuration(text string) bool {
	match := isoDuration.FindStringSubmatch(text)
	if match == nil || strings.ContainsAny(text[len(text)-1:], "PpTt") {
		return false
	}
	var seconds, magnitude float64
	for i, unit := range []float64{86400, 3600, 60, 1} {
		n, _ := strconv.ParseFloat(cmp.Or(strings.Replace(match[2+i], ",", ".", 1), "0"), 64)
		seconds += n * unit
		magnitude += math.Abs(n * unit)
	}
	if match[1] == "-" {
		seconds = -seconds
	}
	return seconds >= 0 && magnitude < math.MaxInt64
}
