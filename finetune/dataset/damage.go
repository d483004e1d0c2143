package dataset

import "fmt"

// SoundSample is [Set.Sample] without the images that are damaged. It returns an
// error for each of those, and fails if they are too many to ignore.
func (s *Set) SoundSample(n int, seed uint64) (sound *Set, damaged []error, err error) {
	sample := s.Sample(n, seed)
	failures := make([]error, sample.Len())
	startJob(sample.Len(), func(i int) { _, failures[i] = sample.items[i].picture.render(1) }).wait()
	sound = s.with(nil)
	for i, failure := range failures {
		if failure == nil {
			sound.items = append(sound.items, sample.items[i])
		} else {
			damaged = append(damaged, failure)
		}
	}
	if len(damaged) > s.damageAllowed(sample.Len()) {
		return nil, nil, s.damageError(damaged)
	}
	return sound, damaged, nil
}

// damageAllowed is one in twenty of the images tried, and a few more, because the
// first are a small sample.
func (s *Set) damageAllowed(tried int) int {
	const grace, oneIn = 3, 20
	return min(grace+min(tried, s.Len())/oneIn, s.Len()/2)
}

func (s *Set) damageError(damaged []error) error {
	return fmt.Errorf("%s: too many images are damaged (%d so far); the first is %w", s, len(damaged), damaged[0])
}
