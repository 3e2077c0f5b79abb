package metadata

// MarkBackup dates the newest backup that is known to have been saved.
type MarkBackup struct{ TakenAt int64 }

func (r *MarkBackup) kind() kind    { return kindMarkBackup }
func (r *MarkBackup) offsets() int  { return 0 }
func (r *MarkBackup) walk(c *codec) { number(c, &r.TakenAt) }

func (r *MarkBackup) apply(s *State) error {
	s.BackedUpAt = r.TakenAt
	return nil
}
