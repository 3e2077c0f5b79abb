package metadata

// Shape is what it takes to create a deleted topic again.
type Shape struct {
	Partitions        int32
	ReplicationFactor int16
	Config            Config
	GraceEndedAt      int64 // Unix ms; zero if it had no grace
}

func shapeOf(t *Topic, now int64) *Shape {
	shape := &Shape{Partitions: t.Size(), Config: t.Config}
	if t.Has(0) {
		first := t.Partition(0) // in mid-move its target says how wide it is meant to be
		shape.ReplicationFactor = int16(len(first.Replicas) - first.Count(Removing))
	}
	if t.Grace != nil {
		shape.GraceEndedAt = now
	}
	return shape
}

func (s *Shape) walk(c *codec) {
	number(c, &s.Partitions)
	number(c, &s.ReplicationFactor)
	number(c, &s.GraceEndedAt)
	list(c, (*[]ConfigEntry)(&s.Config), func(e *ConfigEntry) {
		c.text(&e.Key)
		c.text(&e.Value)
	})
}
