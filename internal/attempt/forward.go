package attempt

import "io"

// NewForwardingMonitor returns a Monitor that keeps no log, and writes all of it to w as it comes.
func NewForwardingMonitor(w io.Writer) *Monitor { return &Monitor{forward: w} }
