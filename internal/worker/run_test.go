package worker

import (
	"slices"
	"strings"
	"testing"
)

func TestNoTwoSlotsShareADevice(t *testing.T) {
	devices := []string{"4", "5", "GPU-8932f937", "7", "9"}
	for slot, want := range [][]string{{"4", "5"}, {"GPU-8932f937", "7"}} {
		if got, err := devicesOf(slot, 2, devices, 2); err != nil || !slices.Equal(got, want) {
			t.Errorf("slot %d has %q, %v; want %q", slot, got, err, want)
		}
	}
	if _, err := devicesOf(0, 3, devices, 2); err == nil || !strings.Contains(err.Error(), "lower --slots") {
		t.Errorf("five devices for three slots of two: %v", err)
	}
}
