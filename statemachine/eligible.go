package statemachine

import "github.com/controllerd/controllerd/internal/metadata"

// AppendEligible appends the partitions of a topic that have an ELR or a last leader.
func AppendEligible(ids []metadata.PartitionID, t *metadata.Topic) []metadata.PartitionID {
	for index, p := range t.Partitions() {
		if p.Count(metadata.InELR)+p.Count(metadata.LastLeader) > 0 {
			ids = append(ids, metadata.PartitionID{Topic: t.ID, Index: index})
		}
	}
	return ids
}

// AllEligible is AppendEligible for every topic.
func AllEligible(d *metadata.Draft) (ids []metadata.PartitionID) {
	for _, t := range d.Topics() {
		ids = AppendEligible(ids, t)
	}
	d.Spend(d.Counts.Partitions)
	return ids
}

// ForgetEligible is Edit.ForgetEligible for each of the partitions.
func (m *Machine) ForgetEligible(d *metadata.Draft, ids []metadata.PartitionID) {
	for _, id := range ids {
		m.Edit(d, id).ForgetEligible()
	}
}
