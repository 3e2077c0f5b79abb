package transport

import (
	"errors"
	"reflect"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// storesTexts reports whether a request's strings must be checked. Those of any request
// must, unless it is listed here as one that only reads, or that has no names to store.
func storesTexts(key kmsg.Key) bool {
	switch key {
	case kmsg.ApiVersions, kmsg.Fetch, kmsg.FetchSnapshot, kmsg.DescribeQuorum, kmsg.DescribeConfigs, kmsg.DescribeACLs,
		kmsg.ListPartitionReassignments, kmsg.SASLHandshake, operatorKey,
		kmsg.BrokerHeartbeat, kmsg.AlterPartition, kmsg.AssignReplicasToDirs, kmsg.Envelope:
		return false
	default:
		return true
	}
}

// checkTexts refuses a request with a string that is not UTF-8. A broker reads
// every invalid byte as the same character, so names that differ here would
// collide there.
func checkTexts(v reflect.Value) error {
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return errors.New("a string is not UTF-8")
		}
	case reflect.Pointer:
		return checkTexts(v.Elem())
	case reflect.Struct:
		return checkEach(v.NumField(), v.Field)
	case reflect.Slice:
		if kind := v.Type().Elem().Kind(); kind == reflect.Struct || kind == reflect.String {
			return checkEach(v.Len(), v.Index)
		}
	default:
	}
	return nil
}

func checkEach(count int, member func(int) reflect.Value) error {
	for i := range count {
		if err := checkTexts(member(i)); err != nil {
			return err
		}
	}
	return nil
}
