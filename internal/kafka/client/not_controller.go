package client

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// LeaderError returns kerr.NotController if resp comes from a controller that
// does not lead, and nil otherwise.
func LeaderError(resp kmsg.Response) error {
	if isVoterChange(resp) && hasCode(resp, kerr.NotLeaderForPartition.Code) {
		return kerr.NotController
	}
	if hasCode(resp, kerr.NotController.Code) {
		return kerr.NotController
	}
	if r, ok := resp.(*kmsg.DescribeQuorumResponse); ok && len(r.Topics) > 0 && len(r.Topics[0].Partitions) > 0 {
		code := r.Topics[0].Partitions[0].ErrorCode
		if code == kerr.NotLeaderForPartition.Code || code == kerr.NotController.Code {
			return kerr.NotController
		}
	}
	return nil
}

func isVoterChange(resp kmsg.Response) bool {
	return resp.Key() == kmsg.AddRaftVoter.Int16() || resp.Key() == kmsg.RemoveRaftVoter.Int16()
}

// hasCode looks where a response puts an error that concerns the whole request: at
// the top, or else on its items. It goes by kmsg's one name for such a field, so
// there is no list of APIs to keep up.
func hasCode(resp kmsg.Response, code int16) bool {
	const field = "ErrorCode"
	message := reflect.Indirect(reflect.ValueOf(resp))
	if top := message.FieldByName(field); top.IsValid() {
		return top.Int() == int64(code)
	}
	for i := range message.NumField() {
		items := message.Field(i)
		if items.Kind() != reflect.Slice || items.Type().Elem().Kind() != reflect.Struct {
			continue
		}
		own, found := items.Type().Elem().FieldByName(field)
		for j := 0; found && j < items.Len(); j++ {
			if items.Index(j).FieldByIndex(own.Index).Int() == int64(code) {
				return true
			}
		}
	}
	return false
}
