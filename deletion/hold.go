package deletion

import "github.com/controllerd/controllerd/internal/metadata"

// Hold returns the offset at which a returning broker's feed should pause.
//
// A broker deletes a topic's files only if it has opened them when it reads
// the removal. If it reads the removal first, it renames them and keeps them
// for ever. So it is shown the metadata up to its first pending removal, and
// the rest once its logs are open.
//
// The same renaming hits any log that this older metadata does not name. A
// hold is therefore never earlier than the broker's FencedAt, before which
// it may have taken writes, nor than seen, the furthest it may have read. Nor
// is it before the latest set of voters, without which it finds no controller.
func Hold(s *metadata.State, broker metadata.BrokerID, seen metadata.Offset) (metadata.Offset, bool) {
	b := s.Broker(broker)
	if b == nil || !b.Fenced || !s.DeletionAwaits(broker) {
		return 0, false
	}
	for offset, del := range s.Deletions(max(seen, b.FencedAt+1, s.VotersAt+1)) {
		if del.Awaits(broker) {
			return offset, true
		}
	}
	return 0, false
}
