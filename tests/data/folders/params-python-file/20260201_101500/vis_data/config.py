optim_wrapper = dict(optimizer=dict(lr=0.02, type="SGD"))
train_cfg = dict(by_epoch=True, max_epochs=6)
resume = False
