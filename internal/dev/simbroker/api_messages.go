package simbroker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const noMessages = "this broker is simulated and stores no messages: attach a real Kafka broker to produce or consume"

// explain logs the refusal once per connection, since Fetch and JoinGroup have no
// room for words. All refusals use codes that make Java clients give up.
func (s *session) explain() *string {
	if !s.warned {
		s.config.Logger.Warn(noMessages, "client", s.conn.RemoteAddr())
		s.warned = true
	}
	return new(noMessages)
}

func (s *session) refuseProduce(req *kmsg.ProduceRequest) kmsg.Response {
	message := s.explain()
	if req.Acks == 0 {
		return nil
	}
	resp := new(kmsg.ProduceResponse)
	for _, topic := range req.Topics {
		answer := kmsg.ProduceResponseTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			refusal := kmsg.NewProduceResponseTopicPartition()
			refusal.Partition, refusal.BaseOffset = p.Partition, -1
			refusal.ErrorCode, refusal.ErrorMessage = kerr.InvalidRecord.Code, message
			answer.Partitions = append(answer.Partitions, refusal)
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (s *session) refuseFetch(req *kmsg.FetchRequest) kmsg.Response {
	s.explain()
	resp := new(kmsg.FetchResponse)
	for _, topic := range req.Topics {
		answer := kmsg.FetchResponseTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			refusal := kmsg.NewFetchResponseTopicPartition()
			refusal.Partition, refusal.ErrorCode, refusal.RecordBatches = p.Partition, kerr.InvalidRequest.Code, []byte{}
			refusal.HighWatermark = -1 // at 0, librdkafka reports an empty partition instead
			answer.Partitions = append(answer.Partitions, refusal)
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (s *session) refuseJoinGroup() kmsg.Response {
	s.explain()
	return &kmsg.JoinGroupResponse{ErrorCode: kerr.InvalidRequest.Code, Generation: -1, Protocol: new("")}
}

func (s *session) refuseGroupHeartbeat() kmsg.Response {
	return &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kerr.InvalidRequest.Code, ErrorMessage: s.explain()}
}
