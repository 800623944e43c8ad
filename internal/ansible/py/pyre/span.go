package pyre

// GroupSpan returns the byte offsets of a group, or -1 twice if it took no part.
func (m *Match) GroupSpan(number int) (start, end int) {
	group := m.found.GroupByNumber(number)
	if group == nil || len(group.Captures) == 0 {
		return -1, -1
	}
	start, length := group.ByteRange()
	return start, start + length
}
