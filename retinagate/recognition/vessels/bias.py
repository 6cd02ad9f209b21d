"""Step 2a: N4 bias correction takes the uneven light out of the green channel."""

import numpy as np
import SimpleITK as sitk

from retinagate.recognition.picture.field_of_view import View
from retinagate.recognition.picture.filters import enlarge, shrink_inside
from retinagate.recognition.picture.images import Array

SIDE = 24  # px; the bias is smooth, so a tiny copy shows it
ITERATIONS = 1  # a further one costs more time than a finer spline, and evens out less
BIAS_WIDTH = 2.0  # log units; with N4's 0.15, made for MRI, an iteration would change almost nothing
SPLINE_ORDER, CONTROL_POINTS = 2, 5
FLOOR = 0.15  # of the mean level, added everywhere: keeps the noise of dark parts from looking like contrast

# N4's inner filters take only this global setting, and on so tiny a copy their threads double the time.
sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)


def correct_bias(view: View) -> Array:
    small, share = shrink_inside(view.green, view.field, SIDE)
    floor = FLOOR * float(small.mean()) + 1e-4
    small += floor
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations([ITERATIONS])
    n4.SetBiasFieldFullWidthAtHalfMaximum(BIAS_WIDTH)
    n4.SetSplineOrder(SPLINE_ORDER)
    n4.SetNumberOfControlPoints([CONTROL_POINTS] * 2)
    even = n4.Execute(sitk.GetImageFromArray(small), sitk.GetImageFromArray((share > 0).view(np.uint8)))
    corrected: Array = (view.green + floor) * enlarge(sitk.GetArrayFromImage(even) / small, len(view.green))
    return corrected
