package diagnose

// A quadtree lets a far group of points act as one (Barnes and Hut, 1986). Its
// cells are in depth-first order, so a walk needs no stack.
type quadtree []cell

type cell struct {
	centre [2]float64 // of mass
	mass   float64
	reach  float64 // the squared distance from which the cell counts as one point
	next   int     // the first cell that is not inside this one
}

// A cell is far once its side is under this share of its distance.
const openingAngle = 0.5

// grow appends the cells of some points, which it reorders.
func (t quadtree) grow(points [][2]float64) quadtree {
	if len(points) == 0 {
		return t
	}
	c, low, high := cell{mass: float64(len(points))}, points[0], points[0]
	for _, p := range points {
		for axis, x := range p {
			c.centre[axis] += x
			low[axis], high[axis] = min(low[axis], x), max(high[axis], x)
		}
	}
	c.centre = [2]float64{c.centre[0] / c.mass, c.centre[1] / c.mass}
	at, side := len(t), max(high[0]-low[0], high[1]-low[1])
	if t = append(t, c); side > 1e-9 { // Points that coincide cannot be parted.
		t[at].reach = side * side / (openingAngle * openingAngle)
		for _, half := range halves(points, 0, (low[0]+high[0])/2) {
			for _, quarter := range halves(half, 1, (low[1]+high[1])/2) {
				t = t.grow(quarter)
			}
		}
	}
	t[at].next = len(t)
	return t
}

func halves(points [][2]float64, axis int, middle float64) [2][][2]float64 {
	below := 0
	for i, p := range points {
		if p[axis] < middle {
			points[i], points[below] = points[below], p
			below++
		}
	}
	return [2][][2]float64{points[:below], points[below:]}
}

// repulsion sums, over the tree's points, the Cauchy kernel at p and the force that goes with it.
func (t quadtree) repulsion(p [2]float64) (force [2]float64, kernel float64) {
	var fx, fy float64
	for i := 0; i < len(t); {
		c := &t[i]
		dx, dy := p[0]-c.centre[0], p[1]-c.centre[1]
		squared := dx*dx + dy*dy
		if squared < c.reach {
			i++
			continue
		}
		q := 1 / (1 + squared)
		weight := c.mass * q
		kernel, fx, fy, i = kernel+weight, fx+weight*q*dx, fy+weight*q*dy, c.next
	}
	return [2]float64{fx, fy}, kernel
}
