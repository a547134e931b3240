project('app', 'cpp', 'cuda')
executable('app', 'kernel.cu', 'host.cpp', 'main.cpp', dependencies: dependency('cuda', modules: ['curand']))
