package metadata

// Savepoint is a moment in a draft. Taking one copies no state.
type Savepoint struct {
	parts   int
	open    []byte
	format  Format
	outages int
}

// Savepoint returns the present moment, for RollBack.
func (d *Draft) Savepoint() Savepoint {
	d.savedOutages = len(d.outages)
	return Savepoint{parts: len(d.parts), open: d.out.buf, format: d.Format, outages: len(d.outages)}
}

// RollBack undoes all that was appended since a savepoint, and the failure that
// aborted the draft. It builds the state again from the records before the
// savepoint, so it trusts nothing that the failed decision has touched.
func (d *Draft) RollBack(to Savepoint) {
	kept := NewDraft(d.base, d.Time, d.limits)
	kept.Format, kept.Blind = to.format, d.Blind
	for _, part := range d.parts[:to.parts] {
		if !part.Prepared {
			kept.Replay(part.Data)
		}
	}
	kept.whole = true // the open part keeps its bounds
	for r, err := range Decode(to.open) {
		if err != nil {
			kept.err = err
			break
		}
		kept.Append(r)
	}
	kept.whole, kept.bytes, kept.effort = false, d.bytes, d.effort
	kept.outages, kept.savedOutages = d.outages[:to.outages], to.outages
	*d = *kept
}
