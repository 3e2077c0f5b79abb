//go:build kafka

package differential

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// facts are statements about a reply or the metadata, in no order.
type facts []string

func (f facts) distinct() facts {
	slices.Sort(f)
	return slices.Compact(f)
}

func (f facts) mention(text string) bool {
	return slices.ContainsFunc(f, func(fact string) bool { return strings.Contains(fact, text) })
}

func (f facts) String() string {
	const most, longest = 12, 400
	var out strings.Builder
	for _, fact := range f[:min(len(f), most)] {
		fmt.Fprintf(&out, "\n\t%.*s", longest, fact)
	}
	if len(f) > most {
		fmt.Fprintf(&out, "\n\tand %d more", len(f)-most)
	}
	return out.String()
}

// contrast returns the facts of only one side: KRaft's after -, controllerd's after +.
func contrast(theirs, ours facts) (differences facts) {
	surplus := map[string]int{}
	for _, fact := range theirs {
		surplus[fact]--
	}
	for _, fact := range ours {
		surplus[fact]++
	}
	for fact, n := range surplus {
		if n < 0 {
			differences = append(differences, "- "+fact)
		} else if n > 0 {
			differences = append(differences, "+ "+fact)
		}
	}
	slices.SortFunc(differences, func(a, b string) int { return strings.Compare(a[2:], b[2:]) })
	return differences
}

// replyFacts has a fact for each struct in a response.
func (s *side) replyFacts(resp kmsg.Response) facts {
	positional := resp.Key() == kmsg.CreateACLs.Int16() || resp.Key() == kmsg.DeleteACLs.Int16()
	return s.structFacts("reply", reflect.ValueOf(resp).Elem(), positional)
}

func (s *side) structFacts(path string, value reflect.Value, positional bool) facts {
	var all facts
	own, label := path, ""
	for field, member := range value.Fields() {
		if field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
			for i := range member.Len() {
				step := field.Name
				if positional {
					step += fmt.Sprint("#", i)
				}
				all = append(all, s.structFacts(path+label+" "+step, member.Index(i), false)...)
			}
		} else if spelled := s.spellField(field.Name, member); spelled != "" {
			own += " " + field.Name + "=" + spelled
			if slices.Contains([]string{"Topic", "TopicID", "TopidID", "ResourceName", "Name", "ID"}, field.Name) {
				label += " " + spelled
			}
		}
	}
	return append(all, own)
}

// spellField returns nothing for a field that is not compared.
func (s *side) spellField(name string, value reflect.Value) string {
	switch name {
	case "Version", "UnknownTags", "ErrorMessage", "ReplicaDirectoryID":
		return ""
	case "ErrorCode", "ConfigErrorCode":
		return errorName(int16(value.Int()))
	case "BrokerEpoch":
		for id, b := range s.Brokers {
			if b.BrokerEpoch == value.Int() {
				return fmt.Sprint("that-of-", id)
			}
		}
	case "IssueTimestamp", "ExpiryTimestamp", "MaxTimestamp", "LastFetchTimestamp", "LastCaughtUpTimestamp":
		return fromNow(value.Int())
	case "FinalizedFeaturesEpoch", "HighWatermark", "LogEndOffset", "ThrottleMillis":
		return fmt.Sprint(min(value.Int(), 1)) // whether there is one
	case "Port":
		return fmt.Sprint(!value.IsZero())
	case "TokenID", "HMAC":
		return fmt.Sprint(value.Len(), "-bytes")
	case "Documentation":
		return fmt.Sprint(!value.IsNil())
	}
	switch v := value.Interface().(type) {
	case [16]byte:
		return s.id(v)
	case *string:
		return fmt.Sprintf("%q", spell(v))
	case string:
		return fmt.Sprintf("%q", v)
	case []int32:
		if name != "Replicas" {
			return fmt.Sprint(sorted(v))
		}
	}
	return fmt.Sprint(value)
}

func errorName(code int16) string {
	if err := kerr.TypedErrorForCode(code); err == nil {
		return "NONE"
	} else if err.Code == code {
		return err.Message
	}
	return fmt.Sprint(code)
}
