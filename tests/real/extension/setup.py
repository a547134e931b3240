from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="probe",
    ext_modules=[CUDAExtension("probe", ["probe.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
