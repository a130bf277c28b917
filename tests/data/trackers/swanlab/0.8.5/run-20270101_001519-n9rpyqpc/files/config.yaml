added:
  desc: ''
  sort: 4
  value: 7
eval:
  desc: ''
  sort: 1
  value: 'no'
layers:
  desc: ''
  sort: 3
  value:
  - 64
  - 64
lr:
  desc: ''
  sort: 0
  value: 0.25
optimizer:
  desc: ''
  sort: 2
  value:
    name: adam
