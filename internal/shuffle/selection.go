package shuffle

// A Selection is one reducer's share of every map's file: a partition or, with a total order, a range of keys.
type Selection struct {
	Partition int
	// The range starts with the group of From, and ends before the group of To.
	From, To       []byte `cbor:",omitempty"`
	HasFrom, HasTo bool   `cbor:",omitempty"`
	// Empty is for a reducer that is left over when there are too few keys.
	Empty bool `cbor:",omitempty"`
}

// Select returns a reducer's selection. Only a total order needs the boundaries.
func Select(c Config, partition int, boundaries [][]byte) Selection {
	sel := Selection{Partition: partition}
	if !c.TotalOrder {
		return sel
	}
	if sel.Empty = partition > len(boundaries); sel.Empty {
		return sel
	}
	if partition > 0 {
		sel.From, sel.HasFrom = boundaries[partition-1], true
	}
	if partition < len(boundaries) {
		sel.To, sel.HasTo = boundaries[partition], true
	}
	return sel
}

func (s *Selection) startsAfter(c *Config, key []byte) bool {
	return s.HasFrom && c.precedes(key, s.From)
}

func (s *Selection) endsBefore(c *Config, key []byte) bool {
	return s.HasTo && !c.precedes(key, s.To)
}

// precedes says whether a key comes before the whole group of a boundary.
func (c *Config) precedes(key, boundary []byte) bool {
	return c.Order.Cmp(key, boundary) < 0 && (c.Order.Group == nil || !c.Order.Group(key, boundary))
}

// selected drops the keys outside a range, which the blocks at its ends also hold.
type selected struct {
	source source
	config *Config
	rest   Selection
}

func (s *selected) next() (*item, error) {
	for {
		it, err := s.source.next()
		if it == nil || s.rest.endsBefore(s.config, it.key) {
			return nil, err
		}
		if !s.rest.startsAfter(s.config, it.key) {
			s.rest.HasFrom = false
			return it, nil
		}
	}
}
